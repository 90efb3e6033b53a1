from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other():
    """Imports inside functions and those for type checking count too."""
    graph = grimp.build_graph("evenhand", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # it raises with a cycle's modules
    assert order.index("evenhand.models.connection") < order.index("evenhand.models.specs")
