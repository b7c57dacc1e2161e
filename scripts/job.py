"""The one adapter: job.py PACKAGE MODULE ARGUMENT... calls that module's `main`.

It loads soundfold from the folder PACKAGE, so that a job runs the code that planned it, even in a conda environment.
"""

import importlib
import importlib.util
import sys

package, module, *arguments = sys.argv[1:]
spec = importlib.util.spec_from_file_location("soundfold", f"{package}/__init__.py")
assert spec and spec.loader
sys.modules["soundfold"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["soundfold"])
importlib.import_module(f"soundfold.pipeline.{module}").main(*arguments)
