"""What stands between the web server and Django, so that no client can use up the process."""
