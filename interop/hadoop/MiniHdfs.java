import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;

/** Runs HDFS here, on loopback, with blocks of args[0] bytes. It prints its port, and stops when stdin ends. */
public class MiniHdfs {
  public static void main(String[] args) throws Exception {
    EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
    Configuration conf = new Configuration();
    conf.set("dfs.blocksize", args[0]);
    conf.setInt("dfs.ls.limit", 100);
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File("hdfs").getAbsoluteFile()).numDataNodes(1).build();
    cluster.waitActive();
    DistributedFileSystem fs = cluster.getFileSystem();
    fs.mkdirs(new Path("/striped"));
    fs.setErasureCodingPolicy(new Path("/striped"), "RS-6-3-1024k");
    System.out.println("port " + cluster.getNameNodePort());
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
