"""AdvDiff and AdvDiffuser written plainly, for one targeted case, on diffusers' own DDIM step."""

import torch


def log_p(victim, x, target):
    return victim(((x + 1) / 2).clamp(0, 1)).log_softmax(1)[0, target]


def gradient(victim, x, target):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(log_p(victim, x, target), x)[0]


def reverse(unet, scheduler, x, t, rng, stochastic):
    noise = torch.randn(x.shape, generator=rng) if stochastic else None
    return scheduler.step(
        unet(x, t).sample, t, x, eta=float(stochastic), variance_noise=noise
    ).prev_sample


def alphas(scheduler, t):
    """ᾱ at t and at the step that follows it."""
    following = t - 1000 // len(scheduler.timesteps)
    return scheduler.alphas_cumprod[t], scheduler.alphas_cumprod[
        following
    ] if following >= 0 else 1.0


def advdiff(unet, scheduler, victim, start, target, rng, p):
    """Yields each pass's image."""
    for _ in range(p.passes):
        x = start
        for t in scheduler.timesteps:
            x = reverse(unet, scheduler, x, t, rng, t <= p.t_start and p.sampler == "ddpm")
            if scheduler.timesteps[-1] < t <= p.t_start:
                now, then = alphas(scheduler, t)
                variance = (1 - then) / (1 - now) * (1 - now / then)
                scale = p.s_ddim if p.sampler == "ddim" else p.s_ddpm * variance
                x = x + scale * gradient(victim, x, target)
        start = start + p.a * gradient(victim, x, target)
        yield ((x + 1) / 2).clamp(0, 1)


def advdiffuser(unet, scheduler, victim, x, target, rng, p, margin, keep=None, clean=None):
    """One pass's image."""
    for t in scheduler.timesteps:
        x = reverse(unet, scheduler, x, t, rng, t <= p.t_start and p.sampler == "ddpm")
        if t > p.t_start:
            continue
        now, then = alphas(scheduler, t)
        centre, radius = x, p.radius * (1 - now / then)
        for _ in range(p.steps):
            first, second = victim(((x + 1) / 2).clamp(0, 1))[0].topk(2).values
            if victim(((x + 1) / 2).clamp(0, 1)).argmax() == target and first - second >= margin:
                break
            g = gradient(victim, x, target)
            if p.norm == "linf":
                x = centre + (x + 2 * radius / p.steps * g.sign() - centre).clamp(-radius, radius)
            else:
                delta = x + 2 * radius / p.steps * g / g.norm() - centre
                x = centre + delta * min(1, radius / delta.norm())
        if keep is not None:
            noised = then**0.5 * (2 * clean - 1) + (1 - then) ** 0.5 * torch.randn(
                x.shape, generator=rng
            )
            x = keep * noised + (1 - keep) * x
    return ((x + 1) / 2).clamp(0, 1)


def grad_cam(classifier, image, label):
    """For a ResNet whose last convolution is the shortcut of layer4."""
    seen = []
    hook = (
        classifier.backbone.layer4[-1]
        .downsample[0]
        .register_forward_hook(lambda *call: seen.append(call[2]))
    )
    score = classifier(image.clone().requires_grad_())[0, label]
    hook.remove()
    weights = torch.autograd.grad(score, seen[0])[0].mean((2, 3))[0]
    heat = torch.einsum("c,chw->hw", weights, seen[0][0].detach()).relu()
    heat = torch.nn.functional.interpolate(heat[None, None], image.shape[-2:], mode="bilinear")
    return heat / heat.max() if heat.max() > 0 else heat
