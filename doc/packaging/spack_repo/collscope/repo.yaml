repo:
  namespace: collscope
  api: v2.0
