rerun-incomplete: true
show-failed-logs: true
keep-going: true
