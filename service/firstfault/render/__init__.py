"""Reports as text, Markdown, HTML, JUnit and spans."""
