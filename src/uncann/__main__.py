from uncann.cli import app

app(prog_name="uncann")
