import io
import json
import os

import numpy as np
import pytest

from tagmend.data.pictures import Picture, PictureColumn, UnreadableError, quiet_pillow
from tagmend.encoders.vision.model import VisionModel
from tagmend.encoders.vision.preprocessing import Preprocessing

Image = pytest.importorskip("PIL.Image")
RGB = np.random.default_rng(0).integers(0, 256, (45, 70, 3), np.uint8)
GREY = RGB[..., 0]
NORMAL = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}


@pytest.fixture
def saved(tmp_path):
    def saved(image, name="a.png", **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **options)
        return Picture(name, tmp_path, PictureColumn("photo", None))

    return saved


def seen(picture, edge=100):
    with quiet_pillow():
        return np.asarray(picture.pixels(edge))


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_a_rotated_picture_is_upright(saved, orientation, turns, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.array_equal(seen(saved(np.rot90(RGB, turns), name, exif=exif)), RGB)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (GREY, "a.png"),
        (GREY.astype(np.uint16) * 257, "a.png"),
        (GREY.astype(">u2") * np.array(16, ">u2"), "a.tiff"),
        (GREY.astype(np.float32) / 255, "a.tiff"),
    ],
)
def test_grey_is_the_same_at_any_depth(saved, values, name):
    assert np.abs(seen(saved(values, name)) - GREY[..., None].astype(int)).max() <= 1


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_drawing_on_a_transparent_ground_shows(saved, mode, ink, ground):
    is_drawn = GREY > 128
    drawing = Image.fromarray(np.dstack([*[np.full_like(GREY, ink)] * 3, np.uint8(255 * is_drawn)]))
    assert np.array_equal(
        seen(saved(drawing.convert(mode)))[..., 0], np.where(is_drawn, ink, ground)
    )


def test_a_wholly_transparent_picture_is_white(saved):
    assert (seen(saved(Image.new("RGBA", GREY.shape[::-1], (9, 9, 9, 0)))) == 255).all()


def test_a_photo_beyond_pillows_limit_is_read_small(saved, monkeypatch):
    photo = Image.new("RGB", (1600, 1200), "red")
    jpeg, png = saved(photo.convert("CMYK"), "a.jpg"), saved(photo)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1_000_000)  # Here it only warns.
    assert seen(png).shape == (1200, 1600, 3)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100_000)
    assert seen(jpeg, 70).shape == (150, 200, 3)
    assert seen(jpeg, 70)[0, 0] == pytest.approx([255, 0, 0], abs=2)
    with pytest.raises(UnreadableError, match="too many pixels"):
        seen(png)


def test_each_fault_is_named(saved, tmp_path):
    whole = saved(RGB, "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-500])
    (tmp_path / "text.png").write_text("a secret")
    saved(RGB, "a.eps")
    faults = {"cut.jpg": "damaged", "text.png": "no picture", "a.eps": "no picture"}
    faults |= {"gone.png": "missing", ".": "missing", "a\0": "missing", "a" * 999: "read|missing"}
    faults |= {"https://example.org/a.png": "nothing is downloaded"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        faults["pipe"] = "missing"
    for name, fault in faults.items():
        with pytest.raises(UnreadableError, match=fault):
            seen(Picture(name, tmp_path, whole.column))
    assert Picture(".\\whole.jpg", tmp_path, whole.column).digest == whole.digest != ""


def test_a_thumbnail_holds_nothing_but_pixels(saved):
    exif = Image.Exif()
    exif[0x010E] = "private"
    jpeg = saved(RGB, "a.jpg", exif=exif, comment="private").thumbnail(35)
    assert b"private" not in jpeg
    assert Image.open(io.BytesIO(jpeg)).width == 35


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("Bit", {"size": {"shortest_edge": 36}, "crop_size": {"height": 31, "width": 28}}),
        ("CLIP", {"size": 32, "crop_size": 32, "resample": 3}),
        ("ViT", {"size": 32}),
        ("ViT", {"size": {"height": 20, "width": 30}, "do_normalize": False}),
        ("ConvNext", {"size": 28, "crop_pct": 0.875, "resample": 3}),
    ],
)
@pytest.mark.parametrize("pixels", [RGB // 2 + 64, np.rot90(RGB) // 2 + 64])  # Nothing is clipped.
def test_preprocessing_is_that_of_transformers(saved, kind, config, pixels):
    transformers = pytest.importorskip("transformers", minversion="5.5")
    reference = getattr(transformers, f"{kind}ImageProcessorPil")(**config, **NORMAL)
    expected = reference(Image.fromarray(pixels), return_tensors="np")["pixel_values"][0]
    found = Preprocessing.of(config | NORMAL)(saved(pixels))
    assert found == pytest.approx(expected, abs=0.021)  # One level of 255.


def test_a_thin_strip_takes_no_memory(saved):
    preprocess = Preprocessing.of({"size": 256, "crop_size": 224} | NORMAL)
    assert preprocess(saved(np.zeros((1, 500_000), np.uint8))).shape == (3, 224, 224)


def test_the_vectors_are_the_networks_own(saved, vision_model, tmp_path):
    import torch
    import transformers

    model = VisionModel.find(str(vision_model))
    pixels = model.preprocessing(saved(RGB))[None]
    # DINOv2's own classifier is fed the same two parts.
    network = transformers.Dinov2ForImageClassification.from_pretrained(vision_model).eval()
    network.classifier = torch.nn.Identity()
    expected = network(torch.from_numpy(pixels)).logits.detach().numpy()
    assert model.encode(pixels) == pytest.approx(expected, abs=1e-5)

    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    resnet = transformers.ResNetForImageClassification(config).eval()
    resnet.save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"size": 16} | NORMAL))
    expected = resnet.resnet(torch.from_numpy(pixels)).pooler_output.detach().flatten(1).numpy()
    assert VisionModel.find(str(tmp_path)).encode(pixels) == pytest.approx(expected, abs=1e-5)
