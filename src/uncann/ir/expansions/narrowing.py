from uncann.ir.graph import Graph
def keep_narrow(graph: Graph) -> Graph:
    return graph
