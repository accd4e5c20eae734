description: A country code is three capital letters, in whichever table it is.
applies_to: {sources: [world_db], has_column: CountryCode}

columns:
  CountryCode:
    - matches: "^[A-Z]{3}$"
