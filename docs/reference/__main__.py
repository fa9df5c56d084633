import sys

from docs.reference import promises
from docs.reference.pages import ROOT, generated
from tagmend.storage import write_file

if broken := promises.broken():
    sys.exit("\n".join([promises.REFUSAL, *broken]))
for path, text in generated().items():
    write_file(path, text.encode())
    print(f"Wrote {path.relative_to(ROOT)}")
