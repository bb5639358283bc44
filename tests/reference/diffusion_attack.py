"""Diffusion Attack written plainly, for one targeted case, with L-BFGS run in one call."""

import torch
import torch.nn.functional as F


def feature_maps(classifier, image, names):
    layers, seen = dict(classifier.backbone.named_modules()), {}
    hooks = [
        layers[name].register_forward_hook(lambda *call, name=name: seen.update({name: call[2][0]}))
        for name in names
    ]
    classifier(image)
    for hook in hooks:
        hook.remove()
    return [seen[name] for name in names]


def gram(maps, mask):
    weights = F.adaptive_avg_pool2d(mask.float(), maps.shape[-2:])[0, 0]
    return torch.einsum("chw,dhw,hw->cd", maps, maps, weights) / weights.sum()


def attack(extractor, victim, clean, mask, style, target, p):
    """Yields the image of every step of the second stage."""
    names = [p.content_layer, *p.style_layers]
    content = feature_maps(extractor, clean, names)[0]
    grams = [
        gram(maps, torch.ones_like(mask)) for maps in feature_maps(extractor, style, names)[1:]
    ]

    def naturalness(image):
        first, *others = feature_maps(extractor, image, names)
        loss = p.lambda_content * F.mse_loss(first, content) / content.square().mean()
        for maps, wanted in zip(others, grams, strict=True):
            error = F.mse_loss(gram(maps, mask), wanted) / wanted.square().mean()
            loss = loss + p.lambda_style * error / len(grams)
        down = F.mse_loss(image[..., 1:, :], image[..., :-1, :])
        across = F.mse_loss(image[..., 1:], image[..., :-1])
        return loss + p.lambda_smooth * (down + across)

    x = clean.clone().requires_grad_()
    lbfgs = torch.optim.LBFGS([x], lr=1, max_iter=p.style_steps, max_eval=99, history_size=10)

    def closure():
        lbfgs.zero_grad()
        loss = naturalness(mask * x.clamp(0, 1) + ~mask * clean)
        loss.backward()
        return loss

    lbfgs.step(closure)
    x = x.detach().clamp(0, 1).requires_grad_()
    adam = torch.optim.Adam([x], p.lr)
    for _ in range(p.steps):
        image = mask * x + ~mask * clean
        adam.zero_grad()
        (naturalness(image) + p.lambda_adv * F.cross_entropy(victim(image), target)).backward()
        adam.step()
        x.data.clamp_(0, 1)
        yield image.detach()
