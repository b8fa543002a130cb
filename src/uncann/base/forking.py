"""The lock that a fork waits for."""

import os
import threading

# Held around LLVM and around late imports. A child that inherited either half done would hang on its lock.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
