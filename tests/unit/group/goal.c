/* Tests drift, and pins the digests in the annotations of instances, which must survive an upgrade.
 * Each is the SHA-256 of compact JSON with sorted keys. */
#include "group/goal.h"

#include "group/template.h"
#include "model/membership.h"
#include "tests/unit/test.h"

static void assert_class_digest(const char *spec, const char *expected)
{
    g_autofree char *text = g_strdup_printf("{'kind':'DVPInstanceClass','spec':%s}", spec);
    g_autoptr(InstanceClass) class = as_instance_class(test_object(text));
    GroupGoal goal = goal_read(NULL, class);
    g_assert_cmpstr(goal.class_digest, ==, expected);
    goal_clear(&goal);
}

static void assert_template_digest(const char *spec, const char *expected)
{
    g_autofree char *text =
        g_strdup_printf("{'kind':'DVPInstanceGroup','spec':{'template':{'spec':%s}}}", spec);
    g_autoptr(InstanceGroup) group = as_instance_group(test_object(text));
    g_autofree char *digest = template_digest(group);
    g_assert_cmpstr(digest, ==, expected);
}

TEST(the_class_digest_has_the_gpus_sorted)
{
    assert_class_digest(
        "{'virtualMachine':{'virtualMachineClassName':'generic','cpu':{'cores':2,"
        "'coreFraction':'100%'},'memory':{'size':'4Gi'},'bootloader':'EFI',"
        "'gpus':[{'gpuClassName':'b'},{'gpuClassName':'a'}],'additionalLabels':{'z':'1',"
        "'a':''},'nodeSelector':{'zone':'x'},'tolerations':[{'key':'k',"
        "'tolerationSeconds':0}]},'rootDisk':{'size':'20Gi',"
        "'image':{'kind':'ClusterVirtualImage','name':'ubuntu'}},'etcdDisk':{'size':'5Gi',"
        "'storageClass':''}}",
        "07a105e1aaad582c5117d82855b0567e756e1e420de5264d51343dada10e75cf");
}

#define CLASS_SPEC(machine_fields, fields)                                                         \
    "{'virtualMachine':{'virtualMachineClassName':'generic','cpu':{'cores':2},"                    \
    "'memory':{'size':'4Gi'}" machine_fields "},'rootDisk':{'size':'20Gi'}" fields "}"
#define PLAIN_DIGEST "04b2e295390a197484005ce22a864396d04a12e084f5875a7115ab7ac191599f"
#define EMPTY_VALUES                                                                               \
    CLASS_SPEC(",'gpus':[],'tolerations':[],'additionalAnnotations':{},"                           \
               "'nodeSelector':{'nodeSelectorTerms':[]}",                                          \
               ",'additionalDisks':[]")

TEST(the_class_digest_omits_empty_lists_and_maps)
{
    assert_class_digest(CLASS_SPEC("", ""), PLAIN_DIGEST);
    assert_class_digest(EMPTY_VALUES, PLAIN_DIGEST);
}

/* Reads an instance that has `snapshot` and a request for the plain spec, if its class has `spec`.
 */
static void assert_drift(const char *snapshot, const char *spec, Drift drift, gboolean is_updating)
{
    g_autoptr(InstanceGroup) group = as_instance_group(
        test_object("{'kind':'DVPInstanceGroup','metadata':{'name':'g','uid':'u'},"
                    "'spec':{'template':{'spec':{'instanceClassName':'c'}}}}"));
    g_autoptr(InstanceClass) class = as_instance_class(object_new(KIND_INSTANCE_CLASS, NULL, "c"));
    test_read(&class->spec, spec);
    Instance *instance = template_new_instance(group, 0);
    text_set(&instance->metadata.uid, "i");
    test_read(&instance->status.class_snapshot, snapshot);
    object_annotate(instance, UPDATE_ANNOTATION, PLAIN_DIGEST);
    g_autoptr(GPtrArray) instances = object_array_new();
    g_ptr_array_add(instances, instance);

    GroupGoal goal = goal_read(group, class);
    g_autoptr(GArray) members = goal_read_members(&goal, instances);
    g_assert_cmpint(g_array_index(members, Member, 0).drift, ==, drift);
    g_assert_cmpint(g_array_index(members, Member, 0).is_updating, ==, is_updating);
    goal_clear(&goal);
}

TEST(an_empty_value_starts_no_rollout)
{
    assert_drift(CLASS_SPEC("", ""), EMPTY_VALUES, DRIFT_NONE, FALSE);
    assert_drift(EMPTY_VALUES, CLASS_SPEC("", ""), DRIFT_NONE, FALSE);
    assert_drift(CLASS_SPEC("", ""),
                 CLASS_SPEC(",'priorityClassName':'','tolerations':[{'tolerationSeconds':0}]", ""),
                 DRIFT_POLICY, FALSE);
    assert_drift(CLASS_SPEC("", ",'etcdDisk':{'size':'5Gi'}"),
                 CLASS_SPEC("", ",'etcdDisk':{'size':'5Gi','storageClass':''}"), DRIFT_POLICY,
                 FALSE);
}

TEST(an_empty_value_keeps_a_request_valid)
{
    assert_drift(CLASS_SPEC(",'bootloader':'BIOS'", ""), EMPTY_VALUES, DRIFT_NONE, TRUE);
}

TEST(the_template_digest_omits_the_class_and_the_policy)
{
    assert_template_digest("{'instanceClassName':'worker','updatePolicy':'Recreate',"
                           "'virtualMachineIPAddressName':'ip',"
                           "'cloudInit':{'userData':'#cloud-config\\nhostname: a/b\\n'}}",
                           "a554def136176a14db9f3847dfaa93b53dca24747402ea13f2f0f92ae6eff14f");
}

TEST(the_template_digest_omits_the_spread_and_an_empty_cloud_init)
{
    assert_template_digest("{'instanceClassName':'worker','updatePolicy':'InPlace','cloudInit':{},"
                           "'topologySpreadConstraints':[]}",
                           "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a");
}

TEST(the_template_digest_keeps_empty_strings)
{
    assert_template_digest("{'instanceClassName':'worker','virtualMachineIPAddressName':'',"
                           "'cloudInit':{'userData':''}}",
                           "647728977bf031086081a530a8f1e6c628a63f36aaf4302e9fe07097323d091f");
}
