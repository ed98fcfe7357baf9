"""The words for each slip, and for each convention's formulas."""

# With r = Xθ − y: the squared errors' term, ridge's and the lasso's.
FORMULAS = {
    "cost": {
        "ridgewalk": ("Σr²/2n", "alpha·‖θ‖²/2n", "l1·‖θ‖₁"),
        "mean": ("Σr²/2n", "alpha·‖θ‖²/2", "l1·‖θ‖₁"),
        "mse": ("Σr²/n", "alpha·‖θ‖²", "l1·‖θ‖₁"),
        "sum": ("Σr²", "alpha·‖θ‖²", "l1·‖θ‖₁"),
    },
    "gradient": {
        "ridgewalk": ("Xᵀr/n", "alpha·θ/n", "l1·sign(θ)"),
        "mean": ("Xᵀr/n", "alpha·θ", "l1·sign(θ)"),
        "mse": ("2Xᵀr/n", "2·alpha·θ", "l1·sign(θ)"),
        "sum": ("2Xᵀr", "2·alpha·θ", "l1·sign(θ)"),
    },
}

_FACTORS = {
    "sign": "the sign is reversed. The gradient points uphill, with Xθ − y; a step subtracts it",
    "factor of 2": "it is off by a factor of 2",
    "factor of n": "it is multiplied or divided by n, the number of rows, where it should not be",
    "wrong count": (
        "it is divided by the wrong count, such as that of the features. Divide by the number of "
        "rows, or with weights by their sum"
    ),
    "factor": "it is off by a constant factor, which is neither 2 nor n",
    "uneven factor": (
        "only the squared errors have that factor and the penalty does not, which moves the minimum"
    ),
}

_LOSS = {
    "missing loss": (
        "the squared errors contribute nothing. Centred residuals add up to 0, so see that each is "
        "squared, or multiplied by its row of X, before they are added"
    ),
    "missing target": "y is not subtracted from the predictions",
    "target sign": "y is added to the predictions. The residuals are Xθ − y",
    "squared residuals": "the residuals are squared. The cost has r², and its gradient has r",
    "absolute residuals": "it is that of absolute errors, or takes the residuals' absolute values",
    "missing features": "the residuals are added up without being multiplied by X",
    "summed gradient": "the sum runs over the features as well as the rows. Sum with axis=0",
    "skipped row": "the first or the last row is left out",
    "last row only": "only the last row counts, as when a loop has = in the place of +=",
    "squared weights": "the weights are applied twice. Each squared residual has its weight once",
    "sigmoid": "the predictions go through a sigmoid, as in logistic regression. Here they are Xθ",
    "difference of squares": "y² is subtracted from the squared prediction. Subtract, then square",
    "square of the sum": "a sum is squared. Square each term, and then add them",
    "unsquared residuals": "the residuals are added up without being squared",
    "square root": "the square root of the squared errors is taken",
    "broadcasting": (
        "every prediction is compared with every y, as when a vector is subtracted from a column. "
        "Give both the same shape"
    ),
    "integers": "it is cut to whole numbers, as in an array of integers. Use one of floats",
    "always zero": "it is 0 at every θ, as when it is never filled in or is cut to whole numbers",
    "not repeatable": "it gives different values for the same θ. Check it on all the rows at once",
}

_PENALTY = {
    "missing penalty": "the penalty is missing",
    "mean-scale penalty": (
        "alpha acts n times too strongly, as it does when it belongs with the sum of the squared "
        "errors and is added to their mean"
    ),
    "penalty over n": "alpha acts n times too weakly against the squared errors",
    "l1 over n": (
        "the lasso penalty acts n times too weakly. In the default convention l1, unlike alpha, is "
        "not divided by n"
    ),
    "l1 times n": "the lasso penalty acts n times too strongly against the squared errors",
    "penalty factor of 2": "the penalty is off by a factor of 2 against the squared errors",
    "penalty sign": "the penalty has the wrong sign, so it pushes the coefficients away from zero",
    "wrong penalty": "the penalty has another size against the squared errors",
    "another penalty": "they are the exact answer for a penalty of another size",
    "constant penalty": "the penalty's gradient is a constant. It should depend on θ",
    "penalty not differentiated": "the gradient has the penalty itself, and not its derivative",
    "summed penalty": "each slope is penalised by the sum of all of them, and not by its own value",
    "absolute penalty": "the penalty's gradient has |θ|, so it pushes a negative slope from zero",
    "penalty not squared": "the penalty is on θ or its length, and ridge's is on the square",
    "missing absolute value": "the lasso penalty adds the slopes, and not their absolute values",
    "lasso for ridge": "the penalty is the lasso's, on |θ|, and the problem's is ridge's, on θ²",
    "ridge for lasso": "the penalty is ridge's, on θ², and the problem's is the lasso's, on |θ|",
    "penalised intercept": (
        "the intercept is penalised along with the slopes. Leave it out of the penalty"
    ),
    "unpenalised slope": "a slope at one end is not penalised, as if it were the intercept",
    "penalised free slope": "the penalty acts on features that the problem leaves unpenalised",
}

_DATA = {
    "no intercept": "X and y are not both centred, and there is no intercept in their place",
    "extra intercept": "it has an intercept, and the problem has fit_intercept=False",
    "centred features": (
        'the features are centred, and with fit_intercept="descend" nothing is. Use '
        "problem.features, whose first column is all ones"
    ),
    "idle intercept": (
        "the mean of y never reaches the intercept, as when y is centred or the intercept's "
        "gradient is left at 0"
    ),
    "not standardised": "the features are not standardised, and the problem's are",
    "standardised": "the features are standardised, and the problem's are not",
    "sample sd": "the features are scaled with ddof=1, and the problem's with ddof=0",
    "other scaling": "the features are scaled by a range, as by MinMaxScaler or RobustScaler",
    "standardised target": "y was divided by its standard deviation. Multiply them by it",
    "missing weights": "the rows' weights are not used",
    "other features": "it does not use the problem's features. Compare the degree and the columns",
}

_ANSWER = {
    "forgotten identity": (
        "alpha is added to every entry of XᵀX. It belongs on the diagonal: add alpha * np.eye(p)"
    ),
    "elementwise inverse": "XᵀX is inverted entry by entry, as ** -1 does. Use np.linalg.solve",
    "missing inverse": "Xᵀy is multiplied by XᵀX, and not by its inverse. Use np.linalg.solve",
    "penalty outside the inverse": "alpha·I is added after XᵀX is inverted. Add it before",
    "penalty multiplied": "XᵀX is multiplied by 1 + alpha. Add alpha * np.eye(p) to it",
    "alpha added to X": "alpha is added to X itself. Add alpha * np.eye(p) to XᵀX",
    "unsquared singular values": "the shrinkage is s/(s + alpha). Ridge's is s²/(s² + alpha)",
    "columns fitted apart": "only the diagonal of XᵀX is used, so each column is fitted by itself",
    "reversed order": "they are in reverse order, as in np.polyfit. Put the lowest power first",
    "standardised units": (
        "they are still in standardised units. Divide by problem.scales, or pass them as theta="
    ),
    "data units": "they are in the data's units. Multiply by problem.scales, or pass them as coef=",
    "multiplied by the scales": (
        "they are converted the wrong way. θ is divided by problem.scales to give the data's units"
    ),
    "intercept": "the slopes are right but the intercept is not. It is mean(y) − mean(X)·coef",
    "stray intercept": (
        "the intercept is neither the best for these slopes nor that of the same step. See that "
        "it is updated with them"
    ),
    "all zeros": "they are all 0, as if they had never been updated or were shrunk away",
    "not finite": "there are values that are NaN, infinite or about to overflow",
    "not converged": "they are where a descent stood before it had converged",
    "diverged": "they have grown as those of a descent do when it diverges",
}

_STEP = {
    "stale gradient": "every step is the same. Compute the gradient inside the loop",
    "accumulated gradient": "the gradients pile up from step to step. Reset their sum each time",
    "missing rate": "the step is not multiplied by the rate",
    "missing theta": "it returns the change in θ. Add that to θ",
    "no step": "it returns θ as it was",
    "one at a time": (
        "each entry of θ is updated before the next one's gradient is taken. Take the whole "
        "gradient first"
    ),
    "forgotten state": "each step starts afresh. Keep the running sums from one step to the next",
    "averaged momentum": (
        "the gradient is multiplied by 1 − momentum, which makes the rate that much lower"
    ),
    "rate applied twice": "the rate is applied both to the velocity and to the step",
    "missing lookahead": "the gradient is taken at θ. Nesterov's is taken at θ + momentum·v",
    "swapped decay": "a decay and its complement, or the two decays, have changed places",
    "missing complement": "the new term of a running mean is not multiplied by 1 − its decay",
    "bias correction": "the running means are not both divided by 1 − beta**t, with t from 1",
    "missing square root": "the step is divided by v, and not by its square root",
    "one size for all": "the squared gradient is summed over θ. Keep one sum for each entry",
}

EXPLANATIONS = _FACTORS | _LOSS | _PENALTY | _DATA | _ANSWER | _STEP
EXPLANATIONS["unknown"] = "none of the usual slips explains it"
