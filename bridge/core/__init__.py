"""Private: what every other package stands on."""
