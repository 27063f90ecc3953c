"""The Gradio app. Each tab has a module, a template in templates/ and a script in scripts/.

The browser owns the visitor's input, so a reload, a dropped connection or an expired cache entry loses none of it.
"""
