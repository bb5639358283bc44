"""SemDiff's two algorithms written plainly: one case, whole UNet passes, nothing reused."""

from math import sqrt

import torch
import torch.nn.functional as F


def noise_of(unet, x, t, layer, shift_of=None):
    """ε(x_t), or ε(x_t | Δh) through a hook on the layer."""
    if shift_of is None:
        return unet(x, t).sample
    time = unet.time_embedding(unet.time_proj(torch.tensor([t])))
    block = [unet.mid_block, *unet.up_blocks][layer]
    hook = block.register_forward_hook(lambda _, __, h: h + shift_of(h, time))
    try:
        return unet(x, t).sample
    finally:
        hook.remove()


def function(weights, i, h, time):
    """F_i(h, t)."""
    layer = {
        name: (weights[f"{i}.{name}.weight"], weights[f"{i}.{name}.bias"])
        for name in ("first", "time", "norm", "last")
    }
    hidden = F.conv2d(h, *layer["first"]) + F.linear(F.silu(time), *layer["time"])[..., None, None]
    hidden = F.group_norm(hidden, min(32, h.shape[1]), *layer["norm"], eps=1e-6)
    return F.conv2d(F.silu(hidden), *layer["last"])


def predicted(x, noise, alpha):
    return ((x - sqrt(1 - alpha) * noise) / sqrt(alpha)).clamp(-1, 1)


def image(sample):
    return ((sample + 1) / 2).clamp(0, 1)


def train(unet, alphas, timesteps, victim, weights, transform, x, target, p):
    """Algorithm 1 for attribute 0 and one sample, by SGD. Changes `weights` in place."""
    x_source = x
    for t, following in zip(timesteps, [*timesteps[1:], None], strict=True):
        now, then = alphas[t], 1.0 if following is None else alphas[following]
        noise, noise_source = noise_of(unet, x, t, p.layer), noise_of(unet, x_source, t, p.layer)
        p_edit, p_source = predicted(x, noise, now), predicted(x_source, noise_source, now)
        if p.t_start >= t >= p.t_edit:
            shifted = noise_of(unet, x, t, p.layer, lambda h, time: function(weights, 0, h, time))
            p_edit = predicted(x, shifted, now)
            change = (image(p_edit) - image(p_source)).flatten()
            wanted = (transform(image(p_source)).clamp(0, 1) - image(p_source)).flatten()
            loss = 1 - change @ wanted / (change.norm() * wanted.norm())
            loss = loss + p.lambda_reg * (p_edit - p_source).abs().mean()
            loss = loss + p.lambda_adv * F.cross_entropy(victim(image(p_edit)), target)
            gradients = torch.autograd.grad(loss, list(weights.values()))
            for weight, gradient in zip(weights.values(), gradients, strict=True):
                weight.data -= p.train_lr * gradient
        x = sqrt(then) * p_edit.detach() + sqrt(1 - then) * noise
        x_source = sqrt(then) * p_source + sqrt(1 - then) * noise_source


def search(unet, alphas, timesteps, victim, auxiliary, weights, x_start, source, target, rng, p):
    """Algorithm 2 without its stopping rule. Yields the image and mean |w| of each pass."""
    edited = [t for t in timesteps if p.t_start >= t >= p.t_edit]
    first = p.init_std * torch.randn(len(edited), len(p.attributes), generator=rng)
    w = {t: row.clone().requires_grad_() for t, row in zip(edited, first, strict=True)}
    optimizers = {t: torch.optim.Adam([w[t]], p.lr, (p.momentum, 0.999)) for t in edited}
    for _ in range(p.passes):
        x, mean_weight = x_start, torch.stack(list(w.values())).abs().mean().item()
        for t, following in zip(timesteps, [*timesteps[1:], None], strict=True):
            now, then = alphas[t], 1.0 if following is None else alphas[following]
            noise = shifted = noise_of(unet, x, t, p.layer)
            sigma = z = 0
            if t in edited:

                def shift_of(h, time, t=t):
                    return sum(w_i * function(weights, i, h, time) for i, w_i in enumerate(w[t]))

                shifted = noise_of(unet, x, t, p.layer, shift_of)
            elif t < p.t_boost:
                sigma = sqrt((1 - then) / (1 - now)) * sqrt(1 - now / then)
                z = torch.randn(x.shape, generator=rng)
            p_edit = predicted(x, shifted, now)
            x = sqrt(then) * p_edit + sqrt(1 - then - sigma**2) * noise + sigma * z
            if t in edited:
                seen = image(x if p.guide == "latent" else p_edit)
                loss = F.cross_entropy(victim(seen), target)
                loss = loss + p.lambda1 * F.cross_entropy(auxiliary(seen), source)
                optimizers[t].zero_grad()
                (loss + p.lambda2 * w[t].abs().sum()).backward()
                optimizers[t].step()
            x = x.detach()
        yield image(x), mean_weight
