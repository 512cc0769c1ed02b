"""Takes pushes and uploads, and mends dead letters, over HTTP."""
