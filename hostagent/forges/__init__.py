"""Looking at pull requests and running watch commands. This runs as a child of the watchdog, in a job's scope."""
