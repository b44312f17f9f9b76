from manyturn.loaders.nlupp.nlupp import load_ontology

__all__ = ["load_ontology"]
