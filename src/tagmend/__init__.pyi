# The public names. __init__.py reads this list, and imports each name on its first use.
from . import baselines as baselines
from . import led as led
from . import metrics as metrics
from . import noise as noise
from .auditing.audit import audit as audit
from .auditing.result import Audit as Audit
from .auditing.reviewing.review import Review as Review
from .checking.check import check as check
from .checking.result import Check as Check
from .comparing.checked_sample import sample_to_check as sample_to_check
from .comparing.result import Comparison as Comparison
from .comparing.running import compare as compare
from .data.dataset import Dataset as Dataset
from .errors import InputError as InputError
from .errors import MissingExtraError as MissingExtraError
from .errors import TagmendError as TagmendError
from .errors import TagmendWarning as TagmendWarning
from .mending.fix import Mending as Mending
from .mending.fix import fix as fix
from .methods.channel.classifier import ChannelClassifier as ChannelClassifier
from .methods.led.classifier import LeDClassifier as LeDClassifier
from .methods.mldn.classifier import MLDNClassifier as MLDNClassifier
from .methods.registry import load as load
from .predicting import predict as predict
from .predicting import score_labels as score_labels
from .sources.reading import read as read

__version__: str
