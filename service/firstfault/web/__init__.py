"""The page of issues and its API. It is rendered on the server, and has no front-end build."""
