import io
import json
import shutil
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend.encoders.vision.model import VisionModel
from tagmend.errors import InputError, TagmendWarning
from tests.browsing import PHONE, check_fits_a_phone, open_row, settled
from tests.pictures.conftest import COLOURS, MISSING, N_ROWS, WRONG, save_vision_model

Image = pytest.importorskip("PIL.Image")


@pytest.fixture
def read(album, vision_model):
    return lambda name="photos.csv", **options: tagmend.read(
        album / name, images="photo", image_encoder=vision_model, **options
    )


@pytest.fixture
def embedded(monkeypatch):
    """How many pictures each call of the network gets."""
    sizes, encode = [], VisionModel.encode
    monkeypatch.setattr(VisionModel, "encode", lambda m, x: sizes.append(len(x)) or encode(m, x))
    return sizes


def errors_on_top(suggestions):
    return set(suggestions.head(5).filter(label="red")["row"]) == {*MISSING, *WRONG}


def test_an_audit_finds_the_errors_and_fix_needs_no_pictures(run, album, flags, truth):
    printed = run(f"audit album/photos.csv --out out {flags}").out
    assert "images:  'photo'" in printed
    assert "--image-encoder=" in printed
    assert "minilm" not in printed
    listed = pl.read_csv("out/suggestions.csv")
    assert errors_on_top(listed)
    assert listed["text"][0] == f"img/{listed['row'][0]}.png"
    assert "nothing" not in listed["reason"][0]

    listed.head(5).with_columns(decision=pl.lit("accept")).write_csv("answers.csv")
    shutil.rmtree(album / "img")
    pl.read_csv(album / "photos.csv").reverse().write_csv("moved.csv")
    run("fix moved.csv --decisions answers.csv --out mended.csv --images photo")
    fix = "fix album/photos.csv --decisions answers.csv --out copy.csv"
    assert "--images" in run(fix, status=2).err
    assert "move it beside" in run(f"{fix} --images photo").out
    has_red = pl.read_csv("mended.csv")["tags"].str.contains("red").fill_null(False).reverse()
    assert has_red.to_list() == truth[:, 0].tolist()


def test_a_model_reads_pictures_and_texts_together(run, album, flags, truth):
    whole = pl.read_csv(album / "captioned.csv")
    whole.head(120).write_csv(album / "train.csv")
    whole.tail(40).drop("tags").write_csv(album / "new.csv")
    run(f"train album/train.csv --out model {flags}")
    lines = run("predict model album/new.csv").out.splitlines()
    names = np.array([*COLOURS, "urgent"])
    assert [set(json.loads(line)["tags"]) for line in lines] == [set(names[t]) for t in truth[120:]]
    assert "lacks 'photo'" in run("predict model tickets.csv --text text", status=2).err
    with pytest.raises(InputError, match="has no pictures, and the model needs them"):
        tagmend.load("model").predict(["hurry"])


def test_a_check_fails_the_wrong_tags_of_new_pictures(run, album, flags):
    whole = pl.read_csv(album / "photos.csv")
    whole.tail(-20).write_csv(album / "train.csv")
    whole.head(20).write_csv(album / "new.csv")
    run(f"train album/train.csv --out model {flags}")
    (album / "img/0.png").unlink()
    checked = run("check model album/new.csv --out out", status=1)
    assert "'img/0.png' is missing" in checked.err
    assert "5 of 19 rows failed" in checked.out
    assert set(pl.read_csv("out/suggestions.csv")["row"]) == {*MISSING, *WRONG}
    shutil.copy(album / "new.csv", "elsewhere.csv")
    assert "no picture in the column" in run("check model elsewhere.csv", status=2).err


@pytest.mark.parametrize("method", ["led", "mldn"])
def test_the_other_methods_learn_from_pictures(read, truth, tmp_path, method):
    data = read()
    tagmend.audit(data, method=method).model.save(tmp_path / "model")
    red = tagmend.load(tmp_path / "model").predict(data)[:, data.label_names.index("red")]
    assert (red == truth[:, 0]).mean() > 0.9


@pytest.mark.parametrize("untagged", ["empty", "unknown"])
def test_bad_pictures_are_named_and_their_tags_left_alone(read, album, untagged):
    (album / "img/0.png").unlink()
    (album / "img/1.png").write_bytes((album / "img/1.png").read_bytes()[:900])
    data, named = read(), r"2 pictures: 'img/0.png' is missing; 'img/1.png' is damaged"
    with pytest.warns(TagmendWarning, match=named):
        audit = tagmend.audit(data, untagged=untagged)
    assert errors_on_top(audit.suggestions()) or untagged == "unknown"
    assert audit.suggestions(min_probability=0).filter(pl.col("row") < 2).is_empty()
    assert data.Y[:2].nnz
    assert (audit.corrected()[:2] != data.Y[:2]).nnz == 0
    with pytest.warns(TagmendWarning, match=named):
        predicted = audit.model.predict(data)
    assert not predicted[:2].any()
    assert predicted[2:].any()

    shutil.rmtree(album / "img")
    with pytest.raises(InputError, match=r"no picture in the column 'photo'.*'img/0.png', is miss"):
        tagmend.audit(read())


def test_each_picture_is_embedded_once_whatever_its_name(read, album, embedded):
    before = tagmend.audit(read()).scores
    assert sum(embedded) == N_ROWS
    # Rows 3 and 6 change places, and now have the tag "red" just where they should.
    three, six = ((album / f"img/{row}.png").read_bytes() for row in (3, 6))
    (album / "img/3.png").write_bytes(six)
    (album / "img/6.png").write_bytes(three)
    data = read()
    red = data.label_names.index("red")
    assert tagmend.audit(data).scores[3, red] < before[3, red] / 2
    assert sum(embedded) == N_ROWS


def test_copies_of_a_picture_are_duplicates_and_other_pictures_are_not(read, album):
    shutil.copy(album / "img/3.png", album / "img/6.png")
    groups = read()._features.duplicate_groups()
    assert groups[3] == groups[6]
    assert len(set(groups)) == N_ROWS - 1


def test_paths_count_from_the_file_that_names_them(album, vision_model, monkeypatch, run, flags):
    (album / "posts/a").mkdir(parents=True)
    (album / "posts/a/index.md").write_text("---\nphoto: ../../img/9.png\ntags: [red]\n---\nA b c")
    monkeypatch.chdir(album)
    sources = album / "posts", pl.DataFrame({"photo": ["img/9.png"], "tags": ["red"]})
    expected = tagmend.read("photos.csv", images="photo").X[9].picture.digest
    assert [tagmend.read(s, images="photo").X[0].picture.digest for s in sources] == [expected] * 2
    run(f"train photos.csv --out model {flags}")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"photo,n\nimg/3.png,1\n")))
    assert "red" in json.loads(run("predict model").out)["tags"]


def test_a_model_opens_only_the_encoder_that_it_was_fitted_with(
    run, album, flags, vision_model, tmp_path, monkeypatch
):
    run(f"train album/photos.csv --out model {flags}")
    expected = run("predict model album/photos.csv").out
    monkeypatch.setenv("TAGMEND_CACHE", str(tmp_path / "another machine"))
    assert "If you trust it" in run("predict model album/photos.csv", status=2).err
    save_vision_model(tmp_path / "other", seed=1)
    predict = "predict model album/photos.csv --image-encoder"
    assert "its files differ" in run(f"{predict} other", status=2).err
    shutil.copytree(vision_model, "moved")
    assert run(f"{predict} moved").out == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "pictures with --images"),
        ("--image-encoder dinov2", "needs --images"),
        ("--images foto", "photo"),
        ("--images photo --image-encoder album/typo", "is no folder and no known name"),
        ("--images photo --image-encoder album", "lacks config.json"),
        ("{flags} --device cuda:99", "finds no device 'cuda:99'"),
        ("{flags} --method led --backbone pcnn", "reads texts, not pictures"),
    ],
)
def test_unusable_options_are_refused(run, album, flags, options, message):
    line = f"audit album/photos.csv --out out {options.format(flags=flags)}"
    assert message in run(line, status=2).err


def test_the_options_file_starts_no_other_download(run, album):
    Path("tagmend.toml").write_text('images = "photo"\nimage-encoder = "someone/model"')
    assert "must not start a download" in run("audit album/photos.csv --out out", status=2).err


@pytest.mark.parametrize("package", ["PIL", "torch"])
def test_the_missing_extra_is_named(run, album, flags, monkeypatch, package):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, package, None)
        assert '".[images]"' in run(f"audit album/photos.csv --out out {flags}", status=2).err


def check_card_shows_its_pictures(page, truth):
    """Each picture has loaded, and is that of its row."""
    is_red = """async (image) => {
        image.loading = "eager";
        await image.decode();
        const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        canvas.drawImage(image, 0, 0, 1, 1);
        return canvas.getImageData(0, 0, 1, 1).data[0] > 125;
    }"""
    images = settled(page).locator("#card img").all()
    assert len(images) == 4
    for image in images:
        assert image.evaluate(is_red) == truth[int(Path(image.get_attribute("alt")).stem), 0]
    assert images[0].get_attribute("alt") == f"img/{page.inner_text('#row-name').split()[1]}.png"
    check_fits_a_phone(page)


def test_the_report_holds_its_pictures(read, album, tmp_path, open_page, truth):
    tagmend.audit(read()).save(tmp_path / "out")
    shutil.rmtree(album)
    page = open_page(f"{(tmp_path / 'out/report.html').as_uri()}#review", offline=True, **PHONE)
    check_card_shows_its_pictures(page, truth)


def test_a_live_review_shows_only_the_datas_pictures(read, album, flags, serve, open_page, truth):
    (album / "img/0.png").write_text("a secret")
    with pytest.warns(TagmendWarning):
        tagmend.audit(read())  # Then the server needn't load the network.
    server = serve(album / "photos.csv", "--out", album / "review", *flags.split())

    def get(path, token=server.token):
        address = f"http://127.0.0.1:{server.port}/pictures/{path}?token={token}"
        try:
            with build_opener(ProxyHandler({})).open(address) as response:
                return response.status, response.read()
        except HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.read()

    assert Image.open(io.BytesIO(get("1/large")[1])).size == (32, 24)
    assert get("1/large", token="")[0] == 403
    for path in ("0/large", f"{N_ROWS}/large", "-1/small", "1/huge", "img/1.png"):
        assert get(path)[0] == 404
        assert b"secret" not in get(path)[1]

    named = "if (location.host) localStorage.setItem('tagmend-reviewer', 'first')"
    page = open_page(f"{server.address}#review", first_run=named, **PHONE)
    check_card_shows_its_pictures(page, truth)
    open_row(page, "img/0.png")
    page.locator("#picture", has_text="Can't be shown").wait_for()
