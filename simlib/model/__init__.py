"""The SimPy model: clients, a network and servers, watched by a ledger. No I/O and no drawing."""
