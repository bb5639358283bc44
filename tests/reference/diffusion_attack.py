"""Diffusion Attack written plainly."""

import torch
import torch.nn.functional as F

from tests.reference.sampling import summed_loss


def feature_maps(classifier, images, names):
    layers, seen = dict(classifier.backbone.named_modules()), {}
    hooks = [
        layers[name].register_forward_hook(lambda *call, name=name: seen.update({name: call[2]}))
        for name in names
    ]
    classifier(images)
    for hook in hooks:
        hook.remove()
    return [seen[name] for name in names]


def gram(maps, mask):
    weights = F.adaptive_avg_pool2d(mask.float(), maps.shape[-2:])
    products = torch.einsum("nchw,ndhw->ncd", maps * weights, maps)
    return products / weights.sum((1, 2, 3))[:, None, None]


def mean_square(batch):
    return batch.square().flatten(1).mean(1)


def attack(extractor, victim, cases, styles, p):
    clean, mask, names = cases.clean, cases.mask, [p.content_layer, *p.style_layers]
    content = feature_maps(extractor, clean, names)[0]
    grams = [gram(m, torch.ones_like(mask)) for m in feature_maps(extractor, styles, names)[1:]]

    def naturalness(images):
        first, *others = feature_maps(extractor, images, names)
        loss = p.lambda_content * mean_square(first - content) / mean_square(content)
        for maps, wanted in zip(others, grams, strict=True):
            error = mean_square(gram(maps, mask) - wanted) / mean_square(wanted)
            loss = loss + p.lambda_style * error / len(grams)
        down = mean_square(images[..., 1:, :] - images[..., :-1, :])
        return loss + p.lambda_smooth * (down + mean_square(images[..., 1:] - images[..., :-1]))

    # One L-BFGS for each case, or its curvature would mix them.
    xs = [each.clone().requires_grad_() for each in clean]
    optimizers = [torch.optim.LBFGS([x], lr=1, max_iter=1, history_size=10) for x in xs]
    for _ in range(p.style_steps):
        losses = naturalness(mask * F.hardtanh(torch.stack(xs), 0, 1) + ~mask * clean)
        losses.sum().backward()
        for optimizer, loss in zip(optimizers, losses.tolist(), strict=True):
            optimizer.step(lambda loss=loss: loss)
            optimizer.zero_grad()

    x = torch.stack(xs).detach().clamp(0, 1).requires_grad_()
    adam = torch.optim.Adam([x], p.lr)
    for _ in range(p.steps):
        images = mask * x + ~mask * clean
        logits = victim(images)
        adam.zero_grad()
        (naturalness(images).sum() + p.lambda_adv * summed_loss(logits, cases.target)).backward()
        adam.step()
        x.data.clamp_(0, 1)
        yield images.detach(), logits.detach(), None
