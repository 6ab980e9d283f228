"""The one-page report: `content` builds its data, and `html` and `pdf` render it."""
