"""UGAN written plainly."""

import torch

from tests.reference.guided import lengths
from tests.reference.sampling import randn, summed_loss


def search(gan, victim, auxiliary, cases, p):
    for _ in range(1 + p.restarts):
        z0 = randn(cases, 128)
        z, tau = z0.clone(), torch.zeros_like(cases.clean)
        for i in range(p.steps):
            z, tau = z.detach().requires_grad_(), tau.detach().requires_grad_()
            x = gan(z, cases.source)
            noisy = (x + p.eps_attack * torch.tanh(tau)).clamp(0, 1)
            logits, opinion = victim(noisy), auxiliary(x)
            loss = summed_loss(logits, cases.target) + p.lambda2 * summed_loss(
                opinion, cases.source
            )
            drift = torch.clamp((z - z0) ** 2 - p.eps**2, min=0).mean(1).sum()
            (loss + p.lambda1 * drift).backward()
            z = z - p.lr * z.grad - randn(cases, 128) * (p.jitter / (1 + i) ** 0.55) ** 0.5
            if p.eps_attack:
                tau = tau - tau.grad / lengths(tau.grad)
            yield noisy.detach(), logits.detach(), opinion.argmax(1) == cases.source
