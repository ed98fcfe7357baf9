// The seven optimisers. L and μ are the objective's `largest` and `smallest` curvature.
//
//   opening(objective, reach)  its settings until the reader sets them; `reach` is the way to go
//   limit(objective, beta)     the rate above which it diverges, if there is one
//   best(objective)            its fastest settings on a quadratic, if a formula gives them
//   python(settings)           the same optimiser in Python
//   adaptive                   its steps are about as long as its rate, whatever the gradient

import { exact } from "format";
import { lasso } from "objective";
import { scene } from "scene";
import * as updates from "updates";

const { sqrt } = Math;

const all = {
  gd: {
    label: "Gradient descent",
    update: updates.plain,
    python: ({ rate }) => `GradientDescent(${exact(rate)})`,
    // Close enough to the limit to zigzag.
    opening: ({ largest }) => ({ rate: 1.8 / largest }),
    limit: ({ largest }) => 2 / largest,
    best: ({ smallest, largest }) => ({ rate: 2 / (largest + smallest) }),
  },
  momentum: {
    label: "Momentum",
    hasMomentum: true,
    python: ({ rate, beta }) => `Momentum(${exact(rate)}, momentum=${exact(beta)})`,
    update: updates.momentum,
    // The momentum at which the flattest direction just fails to swing, up to the customary 0.9.
    opening: ({ largest, condition }) => ({
      rate: 0.8 / largest,
      beta: Math.min((1 - sqrt(0.8 / condition)) ** 2, 0.9),
    }),
    limit: ({ largest }, beta) => (2 * (1 + beta)) / largest,
    best: ({ smallest, largest, condition }) => ({
      rate: 4 / (sqrt(largest) + sqrt(smallest)) ** 2,
      beta: ((sqrt(condition) - 1) / (sqrt(condition) + 1)) ** 2,
    }),
  },
  nesterov: {
    label: "Nesterov",
    hasMomentum: true,
    python: ({ rate, beta }) => `Nesterov(${exact(rate)}, momentum=${exact(beta)})`,
    update: updates.momentum,
    looksAhead: true,
    opening: ({ largest, condition }) => ({
      rate: 1 / largest,
      beta: Math.min((sqrt(condition) - 1) / (sqrt(condition) + 1), 0.9),
    }),
    limit: ({ largest }, beta) => (2 * (1 + beta)) / largest / (1 + 2 * beta),
    best: ({ smallest, largest, condition }) => ({
      rate: 4 / (3 * largest + smallest),
      beta: (sqrt(3 * condition + 1) - 2) / (sqrt(3 * condition + 1) + 2),
    }),
  },
  adagrad: {
    label: "AdaGrad",
    python: ({ rate }) => `AdaGrad(${exact(rate)})`,
    update: updates.adagrad,
    adaptive: true,
    opening: (objective, reach) => ({ rate: 0.5 * reach }),
  },
  rmsprop: {
    label: "RMSProp",
    python: ({ rate }) => `RMSProp(${exact(rate)})`,
    update: updates.rmsprop,
    adaptive: true,
    opening: (objective, reach) => ({ rate: 0.02 * reach }),
  },
  adam: {
    label: "Adam",
    hasMomentum: true,
    python: ({ rate, beta }) => `Adam(${exact(rate)}, beta1=${exact(beta)})`,
    update: updates.adam,
    adaptive: true,
    opening: (objective, reach) => ({ rate: 0.1 * reach, beta: 0.9 }),
  },
  cg: {
    label: "Conjugate gradient",
    python: () => "ConjugateGradient()",
    update: updates.conjugate,
    searches: true,
    opening: () => ({}),
  },
};

/** By name. An exact line search needs a smooth cost, so l1 rules out conjugate gradient. */
export const optimizers = Object.fromEntries(
  Object.entries(all)
    .filter(([, optimizer]) => !(lasso && optimizer.searches))
    .map(([name, optimizer]) => [name, { ...optimizer, name, colour: scene.colours[name] }]),
);
