"""One file for each kind of invariant. Each proposes candidates; the contract engine says whether they hold."""
