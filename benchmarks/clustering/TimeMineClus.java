import i9.subspace.base.ArffStorage;
import i9.subspace.ken.MineCLUS;
import java.io.*;
import weka.core.Instances;

/** Times OpenSubspace's MineClus. Arguments: ARFF file, runs, alpha, beta, width, clusters. */
public class TimeMineClus {
  public static void main(String[] args) throws Exception {
    Instances table = new Instances(new BufferedReader(new FileReader(args[0])));
    table.deleteAttributeAt(table.numAttributes() - 1);
    ArffStorage storage = new ArffStorage(table);
    PrintStream report = System.out;
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));
    for (int run = 0; run < Integer.parseInt(args[1]); run++) {
      long start = System.nanoTime();
      MineCLUS model = new MineCLUS(Double.parseDouble(args[2]), Double.parseDouble(args[3]),
          Double.parseDouble(args[4]), -1, 1, Integer.parseInt(args[5]), storage);
      report.print("[" + (System.nanoTime() - start) / 1e9);
      for (var cluster : model.cluster_result) {
        var columns = new java.util.BitSet();
        for (int column = 0; column < cluster.m_subspace.length; column++) {
          columns.set(column, cluster.m_subspace[column]);
        }
        report.print(", [" + cluster.m_objects + ", " + columns.stream().boxed().toList() + "]");
      }
      report.println("]");
    }
  }
}
