"""SemDiff's two algorithms written plainly. One encoder pass serves both decodings of a step."""

import torch
import torch.nn.functional as F

from tests.reference.sampling import image, randn, summed_loss


def both_noises(unet, x, t, layer, shift_of):
    """ε(x_t) and ε(x_t | Δh)."""
    time = unet.time_embedding(unet.time_proj(torch.full((len(x),), t, device=x.device)))
    skips = (h := unet.conv_in(x),)
    for block in unet.down_blocks:
        h, outputs = block(h, time)
        skips += outputs

    def ascend(h, skips, blocks):
        for block in blocks:
            h, skips = block(h, skips[-len(block.resnets) :], time), skips[: -len(block.resnets)]
        return h, skips

    h, skips = ascend(unet.mid_block(h, time), skips, unet.up_blocks[:layer])
    lasts = (ascend(each, skips, unet.up_blocks[layer:])[0] for each in (h, h + shift_of(h, time)))
    return [unet.conv_out(unet.conv_act(unet.conv_norm_out(last)))[:, :3] for last in lasts]


def function(weights, i, h, time, target, p):
    """F_i(h, t)."""
    layer = {
        name: (weights[f"{i}.{name}.weight"], weights[f"{i}.{name}.bias"])
        for name in ("first", "time", "norm", "last")
    }
    unit = h.std((1, 2, 3), keepdim=True) if p.relative else 1
    condition = F.linear(F.silu(time), *layer["time"])
    if p.embed_target:
        condition = condition + weights[f"{i}.target.weight"][target]
    hidden = F.conv2d(h / unit, *layer["first"]) + condition[..., None, None]
    hidden = F.group_norm(hidden, min(32, h.shape[1]), *layer["norm"], eps=1e-6)
    return unit * F.conv2d(F.silu(hidden), *layer["last"])


def train(ddim, victim, weights, transform, x, target, p):
    """Algorithm 1 for attribute 0 and one sample, by SGD. Changes `weights` in place."""
    x_source = x
    for t in ddim.timesteps:
        noise_source = ddim.unet(x_source, t).sample
        p_source = ddim.predicted(x_source, noise_source, t)
        x_source = ddim.step(p_source, noise_source, t)
        if not p.t_start >= t >= p.t_edit:
            x = ddim.reverse(x, t)
            continue
        noise, shifted = both_noises(
            ddim.unet, x, t, p.layer, lambda h, time: function(weights, 0, h, time, target, p)
        )
        p_edit = ddim.predicted(x, shifted, t)
        change = (image(p_edit) - image(p_source)).flatten()
        wanted = (transform(image(p_source)).clamp(0, 1) - image(p_source)).flatten()
        loss = 1 - change @ wanted / (change.norm() * wanted.norm())
        loss = loss + p.lambda_reg * (p_edit - p_source).abs().mean()
        loss = loss + p.lambda_adv * F.cross_entropy(victim(image(p_edit)), target)
        gradients = torch.autograd.grad(loss, list(weights.values()))
        for weight, gradient in zip(weights.values(), gradients, strict=True):
            weight.data -= p.train_lr * gradient
        x = ddim.step(p_edit.detach(), noise, t)


def search(ddim, victim, auxiliary, weights, cases, p, mean_weights=None):
    """Algorithm 2 without its stopping rule. Each pass adds its mean |w| to `mean_weights`."""
    edited = [t for t in ddim.timesteps if (p.t_start or t) >= t >= p.t_edit]
    first = p.init_std * randn(cases, len(edited), len(p.attributes), 1, 1)
    w = {
        t: first[:, step].repeat(1, 1, p.regions, p.regions).requires_grad_()
        for step, t in enumerate(edited)
    }
    optimizers = {t: torch.optim.Adam([w[t]], p.lr, (p.momentum, 0.999)) for t in edited}

    def classifier_loss(seen):
        loss = summed_loss(victim(seen), cases.target)
        return loss + p.lambda1 * summed_loss(auxiliary(seen), cases.source)

    def update(t, loss):
        optimizers[t].zero_grad()
        (loss + p.lambda2 * w[t].abs().mean((2, 3)).sum()).backward()
        optimizers[t].step()

    for _ in range(p.passes):
        x, predictions = cases.noise, {}
        if mean_weights is not None:
            mean_weights.append(torch.cat(list(w.values()), 1).detach().abs().mean((1, 2, 3)))
        for t in ddim.timesteps:
            if t not in edited:
                boosted = t < min(p.t_boost, edited[-1])
                x = ddim.reverse(x, t, randn(cases, *x.shape[1:]) if boosted else None)
                continue

            def shift_of(h, time, t=t):
                maps = F.interpolate(w[t], h.shape[-2:], mode="bilinear").split(1, dim=1)
                return sum(
                    m * function(weights, i, h, time, cases.target, p) for i, m in enumerate(maps)
                )

            noise, shifted = both_noises(ddim.unet, x, t, p.layer, shift_of)
            p_edit = ddim.predicted(x, shifted, t)
            x = ddim.step(p_edit, noise, t)
            if p.guide == "image":
                predictions[t] = image(p_edit)
            else:
                update(t, classifier_loss(image(x if p.guide == "latent" else p_edit)))
            x = x.detach()
        if predictions:
            finished = image(x).requires_grad_()
            (gradient,) = torch.autograd.grad(classifier_loss(finished), finished)
            for t, predicted in predictions.items():
                update(t, (predicted * gradient).sum())
        yield image(x), None, None
