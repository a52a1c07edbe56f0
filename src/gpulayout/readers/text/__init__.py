"""What the readers of text languages share.

`lexer` or `preprocessor` makes `Tokens`, and a parser walks them with a `Cursor`. `expressions`
parses constant expressions, and a language's own subclass of `folder.Folder` gives their values.
"""
