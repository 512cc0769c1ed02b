"""What every command shares, and the commands that belong to no one app."""
