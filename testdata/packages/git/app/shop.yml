#@ load("@ytt:library", "library")
#@ load("@ytt:template", "template")

--- #@ template.replace(library.get("platform").with_data_values({"name": "shop"}).eval())
