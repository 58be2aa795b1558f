# Rscript glmnet.R JOB FILE N_ROWS N_COLUMNS FAMILY ALPHA K
# FILE holds doubles, by column: X, the weights, the offsets, then y. Prints seconds, then results.
suppressMessages({library(glmnet); library(survival)})
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]; n <- as.integer(arguments[3]); p <- as.integer(arguments[4])
family <- arguments[5]; alpha <- as.numeric(arguments[6]); k <- as.integer(arguments[7])
values <- matrix(readBin(arguments[2], "double", file.size(arguments[2]) / 8), n)
X <- values[, 1:p]; weights <- values[, p + 1]; y <- values[, -(1:(p + 2))]
offset <- if (any(values[, p + 2] != 0)) values[, p + 2]
if (family == "cox") y <- Surv(y[, 1], y[, 2])
net <- function(fitter, X, y, ...) suppressWarnings(fitter(
  X, y, family = family, alpha = alpha, type.multinomial = "grouped", cox.ties = "efron", ...
))
spent <- function(work) sum(system.time(work, gcFirst = FALSE)[1:2])
show <- function(values) cat(format(values, digits = 15), "\n")
last <- function(fit) sapply(if (is.list(fit$beta)) fit$beta else list(fit$beta), \(b) b[, ncol(b)])

if (job == "path") {  # To K columns: the last penalty, and its coefficients.
  seconds <- c()
  while (length(seconds) < 15 && sum(seconds) < 1.5)
    seconds <- c(seconds, spent(fit <- net(glmnet, X, y, dfmax = k)))
  show(min(seconds)); show(tail(fit$lambda, 1)); show(last(fit))
} else if (job == "exact") {  # The same after K penalties, to full precision.
  lambda <- net(glmnet, X, y, weights = weights, offset = offset)$lambda[1:k]
  fit <- net(glmnet, X, y, weights = weights, offset = offset, lambda = lambda, thresh = 1e-14)
  show(0); show(lambda[k]); show(last(fit))
} else if (job == "coxph") {
  show(0); show(coef(coxph(y ~ X, weights = weights)))
} else if (job == "picks") {  # Per training set in the bits of the weights: K columns.
  show(0)
  for (bit in 0:floor(log2(max(weights)))) {
    rows <- weights %/% 2^bit %% 2 == 1
    beta <- net(glmnet, X[rows, ], y[rows, ], dfmax = 2 * k)$beta
    sizes <- if (is.list(beta)) sqrt(Reduce(`+`, lapply(beta, \(b) b^2))) else abs(beta)
    at <- c(which(colSums(sizes > 0) >= k), ncol(sizes))[1]
    show(order(-sizes[, at] * apply(X[rows, ], 2, sd))[1:k] - 1)
  }
} else if (job == "nested") {  # Five outer folds and all rows: the mean C-index, and the columns.
  set.seed(0); folds <- sample(rep_len(1:5, n)); scores <- c()
  show(spent(for (fold in c(1:5, 0)) {
    fit <- net(cv.glmnet, X[folds != fold, ], y[folds != fold, ], nfolds = 5)
    if (fold) scores[fold] <- Cindex(predict(fit, X[folds == fold, ], s = "lambda.min"), y[folds == fold, ])
  }))
  show(c(mean(scores), sum(coef(fit, s = "lambda.min") != 0)))
}
