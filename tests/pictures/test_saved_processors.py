import json
import shutil

import numpy as np

from tagmend.encoders.vision.model import VisionModel


def test_settings_are_read_from_a_processor_as_transformers_saves_it(vision_model, tmp_path):
    folder = shutil.copytree(vision_model, tmp_path / "model")
    settings = json.loads((folder / "preprocessor_config.json").read_text())
    (folder / "preprocessor_config.json").unlink()
    nested = {"image_processor": settings, "processor_class": "CLIPProcessor"}
    (folder / "processor_config.json").write_text(json.dumps(nested))
    found, expected = (VisionModel.find(str(one)).preprocessing for one in (folder, vision_model))
    np.testing.assert_equal(vars(found), vars(expected))
