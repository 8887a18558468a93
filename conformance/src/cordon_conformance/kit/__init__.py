"""What check.cmd runs, in the zip that ci/kit builds."""
