repo:
  namespace: venturi
