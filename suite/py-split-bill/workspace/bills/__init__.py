from .ledger import balances
from .shares import split

__all__ = ["balances", "split"]
