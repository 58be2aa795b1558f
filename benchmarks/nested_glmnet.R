# Nested cv.glmnet: Rscript nested_glmnet.R FOLDER FAMILY. FOLDER has X, y and each repeat's folds as doubles.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
numbers <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- numbers("y")
X <- matrix(numbers("X"), length(y), byrow = TRUE)
folds <- matrix(numbers("folds"), length(y))
fit <- function(rows) cv.glmnet(X[rows, ], y[rows], family = arguments[2], nfolds = 5)
set.seed(0)
invisible(fit(seq_along(y)))  # R compiles its functions on first use.
for (deal in seq_len(ncol(folds))) {
  start <- proc.time()
  guesses <- numeric(length(y))
  for (fold in unique(folds[, deal])) {
    tested <- folds[, deal] == fold
    guesses[tested] <- predict(fit(!tested), X[tested, ], s = "lambda.min")
  }
  size <- sum(coef(fit(seq_along(y)), s = "lambda.min")[-1] != 0)
  cat(sum((proc.time() - start)[1:2]), size, guesses, "\n")
}
