"""AdvDiff and AdvDiffuser written plainly."""

import torch

from tests.reference.sampling import image, lead, randn, summed_loss


def gradient(victim, x, target):
    """∇ log p(target | x), and the logits."""
    x = x.detach().requires_grad_()
    logits = victim(image(x))
    return -torch.autograd.grad(summed_loss(logits, target), x)[0], logits.detach()


def reverse(ddim, x, t, cases, p):
    stochastic = t <= p.t_start and p.sampler == "ddpm"
    return ddim.reverse(x, t, randn(cases, *x.shape[1:]) if stochastic else None)


def advdiff(ddim, victim, cases, p):
    start = cases.noise
    for _ in range(p.passes):
        x = start
        for t in ddim.timesteps:
            x = reverse(ddim, x, t, cases, p)
            if ddim.timesteps[-1] < t <= p.t_start:
                scale = p.s_ddim if p.sampler == "ddim" else p.s_ddpm * ddim.variance(t)
                x = x + scale * gradient(victim, x, cases.target)[0]
        towards, logits = gradient(victim, x, cases.target)
        start = start + p.a * towards
        yield image(x), logits, None


def advdiffuser(ddim, victim, cases, p, margin, keep=None):
    for _ in range(p.passes):
        x = cases.noise
        for t in ddim.timesteps:
            x = reverse(ddim, x, t, cases, p)
            if t > p.t_start:
                continue
            now, then = ddim.alphas_at(t)
            mask, noised = 0, 0
            if keep is not None:
                mask, noised = keep, then**0.5 * (2 * cases.clean - 1)
                noised = noised + (1 - then) ** 0.5 * randn(cases, *x.shape[1:])
            x = pgd(victim, x, p.radius * (1 - now / then), cases.target, p, margin, mask, noised)
        yield image(x), None, None


def pgd(victim, centre, radius, target, p, margin, mask, reference):
    delta = torch.zeros_like(centre)
    for _ in range(p.steps):
        g, logits = gradient(victim, mask * reference + (1 - mask) * (centre + delta), target)
        g = (1 - mask) * g
        short = lead(logits, target) < margin
        if not short.any():
            break
        if p.norm == "linf":
            moved = (delta + 2 * radius / p.steps * g.sign()).clamp(-radius, radius)
        else:
            moved = delta + 2 * radius / p.steps * g / lengths(g)
            moved = moved * (radius / lengths(moved)).clamp(max=1)
        delta = torch.where(short[:, None, None, None], moved, delta)
    return mask * reference + (1 - mask) * (centre + delta)


def lengths(batch):
    return batch.flatten(1).norm(dim=1).clamp(min=1e-20)[:, None, None, None]


def grad_cam(classifier, image, label):
    """For one image, and a ResNet whose last stage that is wider than a pixel is layer3."""
    seen = []
    hook = classifier.backbone.layer3.register_forward_hook(lambda *call: seen.append(call[2]))
    score = classifier(image.clone().requires_grad_())[0, label]
    hook.remove()
    weights = torch.autograd.grad(score, seen[0])[0].mean((2, 3))[0]
    heat = torch.einsum("c,chw->hw", weights, seen[0][0].detach()).relu()
    heat = torch.nn.functional.interpolate(heat[None, None], image.shape[-2:], mode="bilinear")
    return heat / heat.max() if heat.max() > 0 else heat
