"""A served model of pictures takes their bytes, and never a path."""

import base64

import pytest

import tagmend
from tagmend.errors import InputError
from tagmend.server.model import sent_pictures
from tagmend.server.model.api import ModelApi

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("file", ["photos.csv", "captioned.csv"])
def test_sent_pictures_are_tagged_as_their_files_are(file, album, vision_model, monkeypatch):
    data = tagmend.read(album / file, images="photo", image_encoder=str(vision_model))
    model = tagmend.ChannelClassifier().fit(data)
    api = ModelApi(model)
    api.warm_up()
    paths = [album / f"img/{row}.png" for row in range(8)]
    rows = [
        {"image": base64.b64encode(path.read_bytes()).decode(), "text": str(text)}
        for path, text in zip(paths, data.X, strict=False)
    ]
    rows[0]["image"] = f"data:image/png;base64,{rows[0]['image']}"
    predicted = [reply["tags"] for reply in api.predict({"rows": rows})["rows"]]
    assert predicted == model.predict_tags(data)[:8]
    assert api.check(rows[0] | {"tags": predicted[0]})["passed"]

    for image in (str(paths[0]), "img/0.png", None, base64.b64encode(bytes(paths[0])).decode()):
        with pytest.raises(InputError, match=r"Row 0.*'image'"):
            api.predict({"image": image})
    monkeypatch.setattr(sent_pictures, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="too many pixels"):
        api.predict(rows[1])
