module backup

go 1.19

require artifactbloom.invalid/client v0.0.0

replace artifactbloom.invalid/client => ../../go
