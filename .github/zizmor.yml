rules:
  unpinned-uses:
    config:
      # GitHub's own actions may follow a tag. Any other needs a hash.
      policies:
        actions/*: ref-pin
