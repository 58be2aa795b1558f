# Rscript praznik.R FUNCTION FILE N_ROWS N_COLUMNS K THREADS
# FILE holds 32-bit integers: the columns, then the classes. Prints the seconds, then the picks.
arguments <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(arguments[3:6])
values <- matrix(readBin(arguments[2], "integer", sizes[1] * (sizes[2] + 1)), sizes[1])
X <- as.data.frame(values[, seq_len(sizes[2])])
y <- factor(values[, sizes[2] + 1])
select <- getExportedValue("praznik", arguments[1])
seconds <- c()
while (length(seconds) < 15 && sum(seconds) < 1.5) {
  start <- Sys.time()
  result <- select(X, y, sizes[3], sizes[4])
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(seconds), result$selection - 1, "\n")
cat(format(result$score / log(2), digits = 15), "\n")
