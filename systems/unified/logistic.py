"""A logistic regression that is saved with the networks."""

import torch
from torch import Tensor, nn

_LEAST_SPREAD = 0.2  # so that a rare feature gets no large weight


class Logistic(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(columns))
        self.register_buffer("bias", torch.zeros(()))

    def fit(self, rows: Tensor, labels: Tensor, weights: Tensor, penalty: float) -> None:
        """Both classes count the same in all, so the result is a log-likelihood ratio."""
        from sklearn.linear_model import LogisticRegression

        totals = torch.where(labels, weights[labels].sum(), weights[~labels].sum())
        centre, spread = rows.mean(0), rows.std(0).clamp_min(_LEAST_SPREAD)
        fitted = LogisticRegression(alpha=2 * penalty, max_iter=300).fit(
            ((rows - centre) / spread).numpy(), labels.numpy(), (weights / totals / 2).numpy()
        )
        self.weight.copy_(torch.from_numpy(fitted.coef_[0]) / spread)
        self.bias.copy_(float(fitted.intercept_[0]) - self.weight @ centre)

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight + self.bias
