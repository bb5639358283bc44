"""UGAN written plainly, for one targeted case."""

import torch
import torch.nn.functional as F


def search(gan, victim, auxiliary, source, target, rng, p):
    """Yields the image of every step of every start."""
    for _ in range(1 + p.restarts):
        z0 = torch.randn(1, 128, generator=rng)
        z, tau = z0.clone(), torch.zeros(1, 3, 16, 16)
        for i in range(p.steps):
            z, tau = z.detach().requires_grad_(), tau.detach().requires_grad_()
            x = gan(z, source)
            noisy = (x + p.eps_attack * torch.tanh(tau)).clamp(0, 1)
            loss = F.cross_entropy(victim(noisy), target)
            loss = loss + p.lambda1 * torch.clamp((z - z0) ** 2 - p.eps**2, min=0).mean()
            loss = loss + p.lambda2 * F.cross_entropy(auxiliary(x), source)
            loss.backward()
            noise = torch.randn(1, 128, generator=rng) * (p.jitter / (1 + i) ** 0.55) ** 0.5
            z = z - p.lr * z.grad - noise
            if p.eps_attack:
                tau = tau - tau.grad / tau.grad.norm()
            yield noisy.detach()
