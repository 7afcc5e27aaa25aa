"""Git repositories of a test's own, for a user of `user.User`'s kind."""

CONFIG = "[user]\nname = Dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n"
MAKE = r"""
git init -q --bare "$0.origin" && git init -q "$0" && cd "$0" && git remote add origin "$0.origin"
mkdir src && seq 20 >src/app && printf '.env\n/build/\n' >.gitignore && printf '.env\r\nnotes\r\n' >.worktreeinclude
git add . && git commit -qm first && git push -qu origin main
"""


def make(user, name="shop"):
    """Make a checkout in the user's home, with one commit that its origin has too, and return its path."""
    user.write(f"{user.home}/.gitconfig", CONFIG)
    user.run("sh", "-ec", MAKE, path := f"{user.home}/{name}")
    return path
