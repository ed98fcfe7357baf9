"""One descent loop, with optimisers, schedules and stopping rules as its parts."""
