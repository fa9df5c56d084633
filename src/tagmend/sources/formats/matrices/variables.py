"""Files of named arrays, MATLAB's and NumPy's: which is what, and which way round it lies."""

import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, Sparse
from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.column_names import REFERENCE, Selection, matching, plain
from tagmend.sources.formats.matrix_table import MatrixBlock, MatrixTable
from tagmend.sources.formats.table import TRUE_LABELS
from tagmend.wording import listed

# Arrays of strings are NumPy arrays too. Fields are named like `data.label`, cells like `data{1}`.
Variables: TypeAlias = dict[str, Matrix]

_TAGS = r"(labels?|targets?|y)"
_LABELS = (  # Where there are candidates, the plain name holds the truth.
    re.compile(rf"(.*_)?(partial|candidate|noisy|noise|given)_?{_TAGS}|pl|p_?{_TAGS}"),
    re.compile(rf"{_TAGS}|class(es)?|tags"),
)
_FEATURES = re.compile(r"x|data|dataset|features?|feats?|fea|embeddings?|(pred_)?prob(s|abilities)")
_LABEL_NAMES = re.compile(r"(label|class|tag)_?names?|classes|labels|tags")
_SPLITS = ("train", "trn", "tr", "val", "valid", "test", "tst", "te", "ts")
_SPLIT = re.compile(rf"^({'|'.join(_SPLITS)})_|(?:_|(?<=^[xy]))({'|'.join(_SPLITS)})$")


@dataclass
class VariableTable(MatrixTable):
    """Training and test parts, such as train_data and test_data, are stacked in that order."""

    row_word = "row"
    labels_lie_across: ClassVar[bool] = False  # Taken to be so where the shapes don't tell.

    variables: Variables = field(default_factory=dict, repr=False)
    sizes: dict[str, int] = field(default_factory=dict)  # Rows, by part; "" where there is one.

    @abstractmethod
    def _with_variables(self, variables: Variables) -> bytes:
        """The file with these variables replaced or added."""

    def find_rows(self) -> None:
        """Set `sizes`, `lines` and `columns`, from the variables."""
        labels = next((named for p in _LABELS if (named := self._named(p))), [])
        features = self._named(_FEATURES)
        splits = {_split(name) for name in labels or features}
        for split in [""] if "" in splits or not splits else sorted(splits, key=_SPLITS.index):
            X, Y = ([n for n in names if _split(n) == split][:1] for names in (features, labels))
            self.sizes[split] = self._n_rows(X, Y)
        # A sparse matrix can declare any number of rows.
        limits.check_expansion(self.file.path, self.file.size, 40 * sum(self.sizes.values()))
        self.lines.extend(range(1, sum(self.sizes.values()) + 1))
        for name, values in self.variables.items():
            is_plain = isinstance(values, np.ndarray) and values.dtype.kind in "biufU"
            is_vector = is_plain and values.size == len(self) and len(self) in values.shape
            if is_vector and not _LABEL_NAMES.fullmatch(_kind(name)):
                self.columns[name] = values.ravel().tolist()

    def names(self) -> list[str]:
        return list(dict.fromkeys(map(_whole, self.variables)))

    def label_block(self, selection: Selection, option: str) -> MatrixBlock:
        path = self.file.path
        named = matching(selection, self.names(), option, path)
        if selection is None:
            named = next((found for p in _LABELS if (found := self._in_use(self._named(p)))), [])
        if len({_kind(name) for name in named}) != 1:
            raise InputError(
                f"{path}: can't tell which of {listed(named or self.names(), 12)} holds the tags. "
                f"Name one with {option}."
            )
        block = self._stacked(named[0], across=self.labels_lie_across)
        return MatrixBlock(block.values, block.parts, self._label_names(block.values.shape[1]))

    def feature_block(
        self, taken: Collection[str], wanted: Sequence[str] | None
    ) -> MatrixBlock | None:
        free = [name for name in self._in_use(self._matrices()) if _whole(name) not in taken]
        named = [name for name in free if _FEATURES.fullmatch(_kind(name))] or [
            name
            for name in free
            if min(self.variables[name].shape) > 1
            and self.sizes[_split(name)] in self.variables[name].shape
            and not any(pattern.fullmatch(_kind(name)) for pattern in (*_LABELS, REFERENCE))
        ]
        if len({_kind(name) for name in named}) > 1:
            raise InputError(
                f"{self.file.path}: {listed(named)} could each hold the features. "
                "Leave out all but one with --ignore."
            )
        if not named:
            return None
        block = self._stacked(named[0], across=False)
        is_beliefs = "prob" in _kind(named[0])
        names = self._label_names(block.values.shape[1]) if is_beliefs else None
        return MatrixBlock(block.values, block.parts, names)

    def retagged(
        self, block: MatrixBlock, changes: Sparse, absent: int, *, with_original: bool
    ) -> bytes:
        new, start = {}, 0
        for name in (name for name in self.variables if _whole(name) in block.parts):
            if name not in block.parts:
                raise InputError(f"{self.file.path}: save {_whole(name)!r} as one matrix first.")
        for name, n_rows in zip(block.parts, self.sizes.values(), strict=True):
            old, cells = self.variables[name], changes[start : start + n_rows].tocoo()
            across = self._lies_across(name, self.labels_lie_across)
            values = sp.lil_matrix(old) if sp.issparse(old) else old.copy()
            if cells.nnz:
                place = (cells.col, cells.row) if across else (cells.row, cells.col)
                values[place] = np.where(cells.data > 0, 1, absent)
            new[name], start = values, start + n_rows
        if with_original:
            new[TRUE_LABELS] = block.values.T if across else block.values
        return self._with_variables(new)

    def _stacked(self, example: str, *, across: bool) -> MatrixBlock:
        """The variable with its other parts below it, and the views of a cell side by side."""
        rows, parts = [], list[str]()
        kin = [name for name in self._matrices() if _kind(name) == _kind(example)]
        if self.sizes.keys() == {""} or (not _split(example) and _kind(example) == TRUE_LABELS):
            groups = [(len(self), [name for name in kin if _whole(name) == _whole(example)])]
        else:
            groups = [(n, [k for k in kin if _split(k) == s]) for s, n in self.sizes.items()]
        for n_rows, names in groups:
            views = [self.variables[name] for name in names]
            if not views or any(n_rows not in view.shape for view in views):
                raise self._misfit(names or [example], n_rows)
            width = sum(math.prod(view.shape) for view in views) // max(n_rows, 1)
            limits.check_count(self.file.path, width, "column", limits.MOST_FEATURES)
            turned = [_lies_across(view, n_rows, across) for view in views]
            rows.append(_joined([v.T if t else v for v, t in zip(views, turned, strict=True)], 1))
            parts += dict.fromkeys(map(_whole, names))
        if len({part.shape[1] for part in rows}) > 1:
            raise InputError(
                f"{self.file.path}: {listed(parts)} differ in width. Give them the same columns."
            )
        return MatrixBlock(_joined(rows, 0), parts)

    def _misfit(self, names: list[str], n_rows: int) -> InputError:
        shapes = ", ".join(str(self.variables[n].shape) for n in names if n in self.variables)
        return InputError(
            f"{self.file.path}: {listed(names)} must be a matrix of numbers with {n_rows:,} rows "
            f"or columns, in each part of the data, and has the shape {shapes}. Reshape it."
        )

    def _lies_across(self, name: str, usually: bool) -> bool:
        n_rows = self.sizes.get(_split(name), len(self))
        return _lies_across(self.variables[name], n_rows, usually)

    def _n_rows(self, features: list[str], labels: list[str]) -> int:
        shapes = [self.variables[name].shape for name in features + labels]
        if len(shapes) == 2:
            return next((n for n in shapes[0] if n in shapes[1]), shapes[0][0])
        if features or (labels and not self.labels_lie_across):
            return shapes[0][0]
        sides = Counter(n for name in self._matrices() for n in self.variables[name].shape if n > 1)
        if labels:
            return max(shapes[0], key=lambda n: (sides[n] if n > 1 else 0, n))
        first = next((len(values) for values in self.variables.values() if values.ndim == 1), 0)
        return max(sides, key=lambda n: (sides[n], n), default=first)

    def _label_names(self, n_labels: int) -> list[str] | None:
        for name, values in self.variables.items():
            if values.dtype.kind == "U" and _LABEL_NAMES.fullmatch(_kind(name)):
                names = [label.strip() for label in values.ravel().tolist()]
                if len(set(names)) == len(names) == n_labels:
                    return names
                self.notes.append(
                    f"{name!r} isn't used, because it doesn't name each label exactly once."
                )
        return None

    def _matrices(self) -> list[str]:
        return [n for n, v in self.variables.items() if v.ndim == 2 and v.dtype.kind in "biuf"]

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self._matrices() if pattern.fullmatch(_kind(name))]

    def _in_use(self, names: list[str]) -> list[str]:
        return [name for name in names if _split(name) in self.sizes]


def checked_sparse(kind: type[Sparse], parts: Mapping[str, Array], shape: Sequence[int]) -> Sparse:
    """A CSR or CSC matrix from a file's `data`, `indices` and `indptr`. Raises ValueError."""
    if any(parts[name].dtype.kind not in "iu" for name in ("indices", "indptr")):
        raise ValueError("sparse indices that aren't whole numbers")
    arrays = parts["data"], parts["indices"].astype(np.int64), parts["indptr"].astype(np.int64)
    if (np.diff(arrays[2]) < 0).any():
        raise ValueError("sparse indices out of order")
    matrix = kind(arrays, shape=tuple(map(int, shape)))
    matrix.check_format(full_check=True)  # SciPy's loops trust the indices blindly.
    return matrix


def _lies_across(values: Matrix, n_rows: int, usually: bool) -> bool:
    return values.shape[0] != n_rows or (usually and values.shape[1] == n_rows)


def _joined(parts: list[Matrix], axis: int) -> Matrix:
    if any(map(sp.issparse, parts)):
        return sp.csr_matrix((sp.hstack if axis else sp.vstack)(list(map(sp.csr_matrix, parts))))
    return np.concatenate(parts, axis) if len(parts) > 1 else parts[0]


def _whole(name: str) -> str:
    """'data' for its cell 'data{2}'."""
    return re.sub(r"(\{\d+\})+$", "", name)


def _split(name: str) -> str:
    """'train' for train_data, X_train and train.data; '' for a variable with all rows."""
    found = _SPLIT.search(plain(_whole(name)))
    return found[1] or found[2] if found else ""


def _kind(name: str) -> str:
    """'data' for train_data, set.data and data{2}."""
    return _SPLIT.sub("", plain(_whole(name).rpartition(".")[2]), count=1)
