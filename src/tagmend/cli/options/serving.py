"""The option that the two servers share."""

from typing import Annotated, TypeAlias

from cyclopts import Parameter

PublicUrl: TypeAlias = Annotated[
    str | None,
    Parameter(help="The address at which a proxy offers this server, with its path."),
]
