"""The sources of the demo courses' decks, and the script that renders them."""
